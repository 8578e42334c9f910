-- Prints a warning for each kind of thing in this database that logical replication does not carry.
with things(place, warning, name) as (
  select 1, 'unlogged tables will be empty on the subscriber', oid::regclass::text
  from pg_class where relkind = 'r' and relpersistence = 'u'
  union all
  select 2, 'materialized views will not follow a REFRESH on the primary', oid::regclass::text
  from pg_class where relkind = 'm'
  union all
  select 3, 'large objects will keep the content that they have now', 'there are some'
  where exists (select from pg_largeobject_metadata)
  union all
  -- No refusal, since a table that only grows does not need them all.
  select 4, 'a change stops the replication if the table''s owner may not make it', format('%s on %s', privilege, oid::regclass)
  from pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) privilege
  where relkind = 'r' and relpersistence = 'p' and not has_table_privilege(relowner, oid, privilege)
)
select format('%s: %s%s', warning, array_to_string((array_agg(name order by name))[:10], ', '),
              case when count(*) > 10 then format(' and %s more', count(*) - 10) end)
from things group by place, warning order by place;
