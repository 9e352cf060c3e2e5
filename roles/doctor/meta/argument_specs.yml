---
argument_specs:
  main:
    short_description: Says which MPI and protobuf win on each host, and what is wrong
    description:
      - Runs on any host, with or without the stack and with or without sudo, and changes nothing there.
      - Fails the hosts that have a finding of the severity error.
    options:
      rankzero_user:
        type: raw
        description: Whose shells to examine. By default, the connecting user's.
      rankzero_prefix:
        type: raw
        description: Where the stack is, if the host has one.
        default: /opt/rankzero
      rankzero_doctor_report:
        type: raw
        description: A file on the controller that receives the report as JSON. By default, none is written.
