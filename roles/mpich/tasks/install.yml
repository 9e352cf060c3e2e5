---
- name: Repack or compile MPICH, once for each platform
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.mpich | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install MPICH from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.mpich | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
