---
argument_specs:
  main:
    short_description: Checks the loader on every host and proves the cluster
    description:
      - >-
        Changes nothing. Checks the stack's files, the job user's shells, the loader cache and what each built file
        loads, then runs ranks on all hosts (tag proof). The results are in verify_proof.proofs.
    options:
      rankzero_prefix:
        type: raw
        description: >-
          The stack's folder on each host. It has to be new, on a local disk, and below folders that only root can
          write.
        default: /opt/rankzero
      rankzero_proof_timeout:
        type: raw
        description: Seconds that one proof may take.
        default: 180
