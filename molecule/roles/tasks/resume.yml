---
- name: Note the outcome, and whether the host still has its Open MPI
  ansible.builtin.shell: echo "after {{ pipeline_switched }} $(ls /usr/bin/mpicc.openmpi)" >> /tmp/switches
  changed_when: true
