---
- name: Record each host as it is before site
  hosts: all
  gather_facts: false
  tasks:
    - name: Take the manifest of the whole file tree
      ansible.builtin.command:
        argv: [python3, -I, -B, "-"]
        stdin: "{{ lookup('file', playbook_dir + '/../../tests/hosts/manifest.py') }}"
      become: true
      changed_when: false
      register: manifest

    - name: Keep it for the test of restore
      ansible.builtin.copy:
        content: "{{ manifest.stdout }}"
        dest: "{{ inventory_dir }}/{{ inventory_hostname }}.before.json"
        mode: "0644"
      delegate_to: localhost
