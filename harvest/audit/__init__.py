"""The site audit. These names are all that a project needs to add a rule; see docs/audit.md."""

from harvest.audit.registry import Fault, page_rule, site_rule

__all__ = ["Fault", "page_rule", "site_rule"]
