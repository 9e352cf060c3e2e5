---
- name: Finish the interrupted step
  rankzero.stack.resume:

- name: Inspect again
  ansible.builtin.import_tasks: inspect.yml
