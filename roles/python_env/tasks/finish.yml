---
- name: Compile those of your own packages that have no wheel
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.requirements | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install their wheels from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.requirements | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Add all compiled wheels to the Python environment, import them, and seal it
  rankzero.stack.python_env:
    step: add_extensions_and_seal
    work: "{{ __pipeline_work }}"
  when: __pipeline_work.environment | length > 0
