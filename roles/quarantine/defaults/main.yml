---
rankzero_quarantine_empty: nothing  # noqa: var-naming[no-role-prefix]
