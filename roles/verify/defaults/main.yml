---
# The pipeline role sets these two.
verify_stage: verify
verify_trial: false
