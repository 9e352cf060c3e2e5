---
- name: Unpack and relocate HPC-X, or wrap the one that the hosts have
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.hpcx | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install HPC-X from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.hpcx | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
