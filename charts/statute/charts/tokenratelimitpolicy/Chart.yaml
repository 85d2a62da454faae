apiVersion: v2
name: tokenratelimitpolicy
description: Statute's TokenRateLimitPolicy controller
version: 0.1.0
appVersion: 0.1.0
