---
- name: Write the compilers' scripts, and try the linker
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.toolchain | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install the toolchain from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.toolchain | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
