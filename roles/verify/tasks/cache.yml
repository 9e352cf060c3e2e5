---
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
