from django.contrib.auth.hashers import ScryptPasswordHasher


class QuickScrypt(ScryptPasswordHasher):
    """At full strength, hashing is most of a short test. A real server reads these hashes too."""

    work_factor, parallelism = 2, 1
