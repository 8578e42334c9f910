-- Prints a statement for each table of this database whose updates and deletes could not be
-- replicated, with the reason as a comment. In most cases the primary would reject them as soon as
-- the table is published: see CheckCmdReplicaIdentity() and RelationGetIndexList().
--
-- Only leaf partitions count, each with its own identity. FOR ALL TABLES leaves out unlogged tables
-- and those that initdb has made.

-- To find a row by all its columns, the subscriber needs an equality operator for each. Only the
-- parser can tell which types have one, because of arrays, domains and composite types.
do $$
declare
  type oid;
  lacking oid[] := '{}';
begin
  for type in select distinct atttypid from pg_attribute join pg_class c on c.oid = attrelid
              where relkind = 'r' and c.oid >= 16384 and attnum > 0 and not attisdropped loop
    begin
      execute format('select distinct null::%s where false', type::regtype);
    exception when undefined_function then
      lacking := lacking || type;
    end;
  end loop;
  perform set_config('pgpvac.types_without_equality', lacking::text, false);
end $$;

with keys as (
  select indrelid, indisprimary, indisreplident, quote_ident(relname) as name,
         bool_or(attgenerated <> '') as has_generated
  from pg_index
       join pg_class c on c.oid = indexrelid
       join pg_attribute on attrelid = indrelid and attnum = any (indkey[:indnkeyatts - 1])
  where indisunique and indimmediate and indisvalid and indislive and indpred is null and indexprs is null
  group by 1, 2, 3, 4
  having bool_and(attnotnull)
), tables as (
  select c.oid, relreplident, columns.*,
         exists (select from pg_index where indrelid = c.oid and indisprimary) as has_primary_key,
         (select has_generated from keys where indrelid = c.oid and indisprimary) as generated_in_primary_key,
         (select has_generated from keys where indrelid = c.oid and indisreplident) as generated_in_index
  from pg_class c, lateral (
         select coalesce(bool_or(atttypid = any (current_setting('pgpvac.types_without_equality')::oid[])), false)
                  as lacks_equality,
                -- Before 18, the primary leaves generated columns out of a full identity.
                coalesce(bool_or(attgenerated <> ''), false) and current_setting('server_version_num')::int >= 180000
                  as generated_in_row
         from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) columns
  where relkind = 'r' and relpersistence = 'p' and c.oid >= 16384
), verdicts as (
  select *, case
    when relreplident = 'n' then 'its replica identity is NOTHING'
    when relreplident = 'd' and not has_primary_key then 'it has no primary key'
    when relreplident = 'd' and generated_in_primary_key is null then 'its primary key is deferrable or invalid'
    when relreplident = 'i' and generated_in_index is null then 'the index of its replica identity is gone or invalid'
    when case relreplident when 'd' then generated_in_primary_key when 'i' then generated_in_index
                           else generated_in_row or generated_in_primary_key end
      then 'its replica identity has a generated column'
    when relreplident = 'f' and lacks_equality and generated_in_primary_key is null
      then 'its replica identity is FULL, but a column''s type has no equality operator'
    end as reason
  from tables
)
select format('%s  -- %s', coalesce(
         (select format('ALTER TABLE %s REPLICA IDENTITY %s;', oid::regclass,
                        case when indisprimary then 'DEFAULT' else 'USING INDEX ' || name end)
          from keys where indrelid = oid and not has_generated order by not indisprimary, name limit 1),
         case when not (lacks_equality or generated_in_row or coalesce(generated_in_primary_key, false))
              then format('ALTER TABLE %s REPLICA IDENTITY FULL;', oid::regclass) end,
         format('-- %s needs a unique index on plain NOT NULL columns, and REPLICA IDENTITY USING INDEX',
                translate(oid::regclass::text, E'\n\r', '  '))),
       reason)
from verdicts where reason is not null order by oid::regclass::text;
