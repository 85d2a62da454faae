kind: RateLimitPolicy
group: kuadrant.io
uses: [routes, fragments, filter, limitador]
