---
- name: Compile the programs of the proof against the stack's MPI
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.verify | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install those programs from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.verify | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
