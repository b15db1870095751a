-- UTF-8 text, for which only Lua 5.3 and later have a library.
local utf8 = {}

-- The well-formed sequences of several bytes, from RFC 3629.
local SEQUENCES = {
  "^[\194-\223][\128-\191]",
  "^\224[\160-\191][\128-\191]",
  "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]",
  "^\240[\144-\191][\128-\191][\128-\191]",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

---@param text string
---@param position integer
---@return string? character the one of several bytes that starts there, if it is well formed
function utf8.characterAt(text, position)
  local found
  for _, sequence in ipairs(SEQUENCES) do
    found = found or text:match(sequence, position)
  end
  return found
end

return utf8
