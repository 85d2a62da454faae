apiVersion: v2
name: ratelimitpolicy
description: Statute's RateLimitPolicy controller
version: 0.1.0
appVersion: 0.1.0
