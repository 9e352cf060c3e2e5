---
- name: Install the compilers, and make the job user, the prefix and an ssh key
  rankzero.stack.prepare:
    plan: "{{ __pipeline_host_plan }}"
  register: __cluster_prepared

- name: Collect the hosts' public keys # noqa: run-once[task]
  rankzero.stack.keys:
    made: "{{ ansible_play_batch | map('extract', hostvars, ['__cluster_prepared', 'public_key']) }}"
    prefix_owners: "{{ ansible_play_batch | map('extract', __pipeline_plan.hosts, 'prefix_owner') }}"
  run_once: true
  register: __cluster_keys
