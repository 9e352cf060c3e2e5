---
# The component roles set these two. The defaults of the rankzero_ variables are in meta/argument_specs.yml.
pipeline_adding:
pipeline_purge: true
