select {{ var('not_set') }} as never
