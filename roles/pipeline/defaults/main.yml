---
# The component roles set this. No rankzero_ variable has a default here, since receipts tell set from unset.
pipeline_roles: []
