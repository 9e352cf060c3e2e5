---
# Three hosts of another group, on Open MPI: trust, a host that leaves, and restore.
scenario:
  name: members
