---
- name: Repack Open MPI's wheel, once for each platform
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.openmpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install Open MPI from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.openmpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
