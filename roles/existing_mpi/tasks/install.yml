---
- name: Wrap the hosts' own MPI in links and scripts
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.existing_mpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install those from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.existing_mpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
