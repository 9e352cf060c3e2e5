---
- name: Compile torchvision against the stack's PyTorch, once for each platform
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.torchvision | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install torchvision's wheel from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.torchvision | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
