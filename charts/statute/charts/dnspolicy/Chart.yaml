apiVersion: v2
name: dnspolicy
description: Statute's DNSPolicy controller
version: 0.1.0
appVersion: 0.1.0
