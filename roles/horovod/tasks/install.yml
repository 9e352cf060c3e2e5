---
- name: Compile Horovod against the stack's MPI and frameworks, once for each platform
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.horovod | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install Horovod's wheel from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.horovod | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
