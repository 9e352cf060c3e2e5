---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    remember: true
  become: true
  any_errors_fatal: true
  register: __verify_access
  tags: always

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __verify_access.become }}"
  any_errors_fatal: true
  block:
    - name: Check that the stack is whole, and that every kind of shell finds it
      rankzero.stack.stack_info:
        prefix: "{{ __verify_access.settings.prefix }}"
        name: "{{ inventory_hostname }}"
      register: __verify_stack
      tags: always

    - name: Check the loader cache, where the stack is in charge of it
      ansible.builtin.import_tasks: cache.yml
      when: __verify_stack.receipt.settings.activation == 'system'

    - name: Ask the loader what each built file loads
      rankzero.stack.linkage_info:
        paths: "{{ __verify_stack.built_files }}"
        env: "{{ __verify_stack.loader_environment }}"
        user: "{{ __verify_stack.receipt.user }}"
      register: __verify_linkage

    - name: Check that it is the stack's MPI and protobuf
      ansible.builtin.fail:
        msg: "{{ __verify_wrong | first }}"
      vars:
        __verify_wrong: "{{ __verify_linkage.files | rankzero.stack.wrong_links(__verify_stack) }}"
      when: __verify_wrong | length > 0

    - name: Prove the cluster with ranks on every host # noqa: run-once[task]
      rankzero.stack.proof:
        stacks: "{{ ansible_play_batch | map('extract', hostvars, '__verify_stack') }}"
        slots: "{{ ansible_play_batch | map('extract', hostvars, ['__verify_access', 'settings', 'slots']) }}"
        settings: "{{ __verify_access.settings }}"
      run_once: true
      register: verify_proof
      when: not ansible_check_mode
      tags: proof
