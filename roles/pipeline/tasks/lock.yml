---
- name: Put the distribution's packages into the store
  rankzero.stack.package_archive:
    draft: "{{ __pipeline_plan.lock }}"
    settings: "{{ __pipeline_settings }}"
  register: __pipeline_packed

- name: Write the lock file # noqa: run-once[task]
  rankzero.stack.lock:
    draft: "{{ __pipeline_plan.lock }}"
    archives: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_packed', 'archive']) }}"
    settings: "{{ __pipeline_settings }}"
  run_once: true
