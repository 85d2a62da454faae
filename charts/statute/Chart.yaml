apiVersion: v2
name: statute
description: Any of Statute's controllers, with the alerts, the dashboard and the settings that they share
version: 0.1.0
# These are copies of the charts beside this one, so any version is the right one.
dependencies:
  - {name: authpolicy, version: ">=0.0.0-0", condition: authpolicy.enabled}
  - {name: ratelimitpolicy, version: ">=0.0.0-0", condition: ratelimitpolicy.enabled}
  - {name: tokenratelimitpolicy, version: ">=0.0.0-0", condition: tokenratelimitpolicy.enabled}
  - {name: tlspolicy, version: ">=0.0.0-0", condition: tlspolicy.enabled}
  - {name: dnspolicy, version: ">=0.0.0-0", condition: dnspolicy.enabled}
  - {name: oidcpolicy, version: ">=0.0.0-0", condition: oidcpolicy.enabled}
  - {name: planpolicy, version: ">=0.0.0-0", condition: planpolicy.enabled}
