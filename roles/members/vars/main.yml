---
__members_purpose: "{{ 'rollback' if members_roll_back else 'members' }}"
