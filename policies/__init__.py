"""The built-in policies, installed as the package `labelmerge_policies`."""
