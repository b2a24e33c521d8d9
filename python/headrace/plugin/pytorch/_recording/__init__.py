"""Recording what a data set does to its images, and replaying that for a whole batch.

docs/recording.md follows a sample through these modules.
"""
