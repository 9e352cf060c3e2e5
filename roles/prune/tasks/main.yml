---
- name: Read the variables, and check the connection
  rankzero.stack.access:
    purpose: check
  any_errors_fatal: true
  register: __prune_access

- name: Resolve the settings, and check sudo
  rankzero.stack.settings:
    purpose: check
    access: "{{ __prune_access }}"
  become: true
  any_errors_fatal: true
  register: __prune_resolved

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __prune_resolved.become }}"
  any_errors_fatal: true
  block:
    - name: Find the generations that are in use
      rankzero.stack.usage_info:
        prefix: "{{ __prune_resolved.settings.prefix }}"
      register: __prune_usage

    - name: Join the hosts' answers # noqa: run-once[task]
      ansible.builtin.set_fact:
        __prune_in_use: "{{ ansible_play_batch | map('extract', hostvars, ['__prune_usage', 'in_use']) | combine }}"
      run_once: true

    - name: Delete the others, and the packages that only they need
      rankzero.stack.prune:
        settings: "{{ __prune_resolved.settings }}"
        prefix_peers: "{{ __prune_usage.prefix_peers }}"
        in_use: "{{ __prune_in_use }}"
