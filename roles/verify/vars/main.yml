---
__verify_settings: "{{ __verify_access.settings | combine({'switch': false} if verify_trial else {}) }}"
