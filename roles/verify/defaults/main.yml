---
# The pipeline role sets this, since it has read the libraries already.
verify_stage: verify
