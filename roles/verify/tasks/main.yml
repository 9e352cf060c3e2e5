---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
  become: true
  any_errors_fatal: true
  register: __verify_access
  tags: always

- name: Work as root, and stop everywhere if one host fails
  become: "{{ __verify_access.connecting_user != 'root' }}"
  any_errors_fatal: true
  block:
    - name: Check that the stack is whole, and that every kind of shell finds it
      rankzero.stack.stack_info:
        prefix: "{{ __verify_access.settings.prefix }}"
      register: __verify_stack
      tags: always

    - name: Read the loader cache
      rankzero.stack.ldconfig_info:
      register: __verify_cache

    - name: Check that it is up to date
      ansible.builtin.fail:
        msg: |-
          {{ inventory_hostname }}: The loader cache is stale.
            Cause:  {{ __verify_cache.stale_reasons[:5] | join('; ') }}
            Remedy: Run ldconfig as root, or rankzero.stack.site.
      when: __verify_cache.stale

    - name: Check that it holds the stack's libraries, and none that were purged
      rankzero.stack.ldconfig_verify:
        present: "{{ __verify_stack.in_cache }}"
        absent: "{{ __verify_stack.receipt.banned.sonames }}"
        absent_paths: "{{ __verify_stack.receipt.banned.paths }}"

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
        timeout: "{{ __verify_access.settings.proof_timeout }}"
      run_once: true
      register: verify_proof
      when: not ansible_check_mode
      tags: proof
