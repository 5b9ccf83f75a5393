"""A pytest process that digline drives. PYTEST_DONT_REWRITE"""
