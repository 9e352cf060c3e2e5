---
- name: Remove the fleet
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove two polluted containers
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, molecule-down]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
