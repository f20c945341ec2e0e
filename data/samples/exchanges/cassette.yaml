interactions:
- request:
    body: '{"model": "gpt-4o", "messages": [{"role": "user", "content": "When is high
      tide?"}]}'
    headers:
      authorization:
      - Bearer example-key
    method: POST
    uri: https://api.openai.com/v1/chat/completions
  response:
    body:
      string: !!binary |
        H4sIAAAAAAACA62OTQrCMBCFr1JmbaWWIuIdxAMYKdM0tpEkU5rpQkrv7qT+gHshi5d5M+97M1Bz
        N5rhmIHukbea/OAMWwqwycBTa1zyuoHzivKyKKu8OOTFPrm6J6tNFP8ygzcxYmfkM8NILgnAGG1k
        DLxuU2ATEilMzsmAiVyt0bl3gm3XFjKod+mAH8OacpuC/hT66oQJ6NcFtq20EBfHbvLCSIEwKxho
        ZCVawbnBoGCBZdlkP6Ty36STpKLtXrBrek9Ik2ObZAEAAA==
    headers:
      content-encoding:
      - gzip
    status:
      code: 200
- request:
    body: '{"model": "gpt-4o", "messages": [{"role": "user", "content": "When is high
      tide?"}, {"role": "assistant", "content": null, "tool_calls": [{"id": "call_1",
      "type": "function", "function": {"name": "tides", "arguments": "{\"port\": \"Oban\"}"}},
      {"id": "call_2", "type": "function", "function": {"name": "tides", "arguments":
      "{\"port\": \"Mallaig\"}"}}]}, {"role": "tool", "tool_call_id": "call_1", "content":
      "06:10"}, {"role": "tool", "tool_call_id": "call_2", "content": "06:10"}]}'
    headers:
      authorization:
      - Bearer example-key
    method: POST
    uri: https://api.openai.com/v1/chat/completions
  response:
    body:
      string: !!binary |
        H4sIAAAAAAACAx3NwQqEMAwE0F8pOVspIot48zsWD91s0ErbyCYHofTf13qb4Q1MAf4chAqzAdy9
        9sjpjKSBM3QGEn8pNttOtSPbwQ2jdZN1r6a4c0CS298FEon4je5S4MexBfAiQdRnfdaclfLztKiR
        cPVQ61r/yB5YtYIAAAA=
    headers:
      content-encoding:
      - gzip
    status:
      code: 200
version: 1
