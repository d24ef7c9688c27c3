ARG PARENT=ctxbox-tools
ARG SUPERVISOR=ctxbox-supervisor
FROM ${SUPERVISOR} AS supervisor
FROM ${PARENT}
COPY --from=supervisor /out /usr/local
COPY launch* /opt/ctxbox/
COPY ctx_script.py /usr/lib/python3/dist-packages/
