"""The learners: their objectives, and what steers them on the target."""
