---
# Two polluted hosts, taken through site with its defaults. It compiles everything.
scenario:
  name: default
