---
# A user's own play: a list of roles, and tasks around the switch. It reuses what default has compiled, if that has run.
scenario:
  name: roles
