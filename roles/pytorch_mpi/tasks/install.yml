---
- name: Build PyTorch from source with its own MPI backend, if that is the method
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.pytorch | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install PyTorch's wheel from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.pytorch | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Add PyTorch to the Python environment, and import it
  rankzero.stack.python_env:
    step: add_frameworks
    work: "{{ __pipeline_work }}"
  when: __pipeline_work.environment.frameworks | default([]) | length > 0

- name: Compile torch_mpi against the stock PyTorch and the stack's MPI
  rankzero.stack.build:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_build.pytorch_mpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Install torch_mpi's wheel from the store
  rankzero.stack.unpack:
    package: "{{ item }}"
    work: "{{ __pipeline_work }}"
  loop: "{{ __pipeline_work.to_unpack.pytorch_mpi | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
