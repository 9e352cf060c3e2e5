---
- name: Start the fleet
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start two polluted containers
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, molecule-up]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
