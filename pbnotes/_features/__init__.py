"""From the rows that users give to the unit rows that the solver sees."""
