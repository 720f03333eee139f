"""A cohort: many cases, on every core, in a folder that a later run resumes."""
