---
- name: Finish the interrupted step, and settle an open switch
  rankzero.stack.resume:
    prefix: "{{ __members_access.settings.prefix }}"
    kept_runs: "{{ ansible_play_batch | map('extract', hostvars, ['__members_host', 'facts', 'kept_runs']) }}"

- name: Read the host again
  ansible.builtin.import_tasks: inspect.yml
