from extgen.runtime.records.anonymous import restore_anonymous
