openapi: 3.1.0
info:
  title: trainyard
  description: Upload a table, train a model in the background, and get predictions over REST
  version: 0.1.0
paths:
  /v1/datasets:
    get:
      tags:
      - Datasets
      summary: List datasets
      operationId: listDatasets
      parameters:
      - in: query
        name: name
        description: Only the versions of this name.
        schema:
          description: Only the versions of this name.
          type: string
        style: form
      - in: query
        name: owner
        description: 'Only this user''s. Default: your own, and those shared with you.'
        schema:
          description: 'Only this user''s. Default: your own, and those shared with you.'
          type: string
        style: form
      - in: query
        name: tag
        description: Only those with all these tags, which have commas between.
        schema:
          description: Only those with all these tags, which have commas between.
          type: string
        style: form
      - in: query
        name: search
        description: Only those whose name or description holds this text.
        schema:
          description: Only those whose name or description holds this text.
          type: string
        style: form
      - in: query
        name: sort
        description: '`created_at`, `name`, `description` or `tags`; for models also `dataset` or a metric. A leading `-` puts the highest first. Default: `-created_at`.'
        schema:
          description: '`created_at`, `name`, `description` or `tags`; for models also `dataset` or a metric. A leading `-` puts the highest first. Default: `-created_at`.'
          type: string
        style: form
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetList'
      security:
      - token:
        - read
        - all_models
    post:
      tags:
      - Datasets
      summary: Upload a table
      operationId: uploadDataset
      parameters:
      - in: query
        name: name
        description: Reusing a name makes a new version.
        schema:
          description: Reusing a name makes a new version.
          type: string
        style: form
      - in: query
        name: description
        schema:
          type: string
          maxLength: 2000
        style: form
      - in: query
        name: tags
        description: With commas between.
        schema:
          description: With commas between.
          type: string
        style: form
      - in: query
        name: delimiter
        description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
        schema:
          description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
          type: string
        style: form
      - in: query
        name: decimal
        description: 'The decimal mark. Default: what the numbers show.'
        schema:
          description: 'The decimal mark. Default: what the numbers show.'
          $ref: '#/components/schemas/Decimal'
        style: form
      - in: query
        name: dates
        description: 'The order of day, month and year. Default: what the dates show.'
        schema:
          description: 'The order of day, month and year. Default: what the dates show.'
          $ref: '#/components/schemas/Dates'
        style: form
      - in: query
        name: skip
        description: The number of lines to pass over at the top.
        schema:
          description: The number of lines to pass over at the top.
          type: integer
          format: uint
          minimum: 0
          default: 0
        style: form
      - in: query
        name: header
        description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
        schema:
          description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
          type: string
        style: form
      - in: query
        name: footer
        description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
        schema:
          description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
          type: integer
          format: uint
          minimum: 0
        style: form
      - in: query
        name: sheet
        description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
        schema:
          description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
          type: string
        style: form
      - in: query
        name: encoding
        description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
        schema:
          description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
          type: string
        style: form
      - in: query
        name: missing
        description: |-
          The words that mean a missing value, separated by commas, in place of the usual ones.
          An empty cell is always missing.
        schema:
          description: |-
            The words that mean a missing value, separated by commas, in place of the usual ones.
            An empty cell is always missing.
          type: string
        style: form
      - in: query
        name: invalid
        description: What to do with a cell that cannot be read as its column's type.
        schema:
          description: What to do with a cell that cannot be read as its column's type.
          $ref: '#/components/schemas/Invalid'
        style: form
      - in: query
        name: types
        description: Column types to use, as in `zip:category,mass:number`.
        schema:
          description: Column types to use, as in `zip:category,mass:number`.
          type: string
        style: form
      - in: header
        name: Idempotency-Key
        description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
        schema:
          description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
          type: string
          minLength: 1
          maxLength: 255
        style: simple
      requestBody:
        description: Rows as delimited text, JSON, a workbook, Parquet or ARFF, plain or gzipped. The content shows which.
        content:
          application/json:
            schema:
              type: object
              properties:
                rows:
                  description: Each row maps column names to values.
                  type: array
                  items:
                    type: object
                dataset:
                  description: A stored dataset, in place of `rows`. Not for uploads.
                  type: string
                decision:
                  $ref: '#/components/schemas/Decision'
              examples:
              - rows:
                - island: Biscoe
                  bill_length_mm: 46.1
          text/csv:
            schema:
              type: string
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: string
                  format: binary
              required:
              - file
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: Stored. `Location` has its address.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
      security:
      - token:
        - full
  /v1/datasets/{reference}:
    get:
      tags:
      - Datasets
      summary: A dataset's columns, types and statistics
      operationId: getDataset
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
      security:
      - token:
        - read
        - all_models
    delete:
      tags:
      - Datasets
      summary: Delete a dataset; models trained on it keep working
      operationId: deleteDataset
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
    patch:
      tags:
      - Datasets
      summary: Change a dataset's description or tags
      operationId: describeDataset
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Remarks'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
      security:
      - token:
        - full
  /v1/datasets/{reference}/rows:
    get:
      tags:
      - Datasets
      summary: A dataset's rows
      operationId: getRows
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: offset
        description: The number of rows to pass over.
        schema:
          description: The number of rows to pass over.
          type: integer
          format: uint
          minimum: 0
        style: form
      - in: query
        name: limit
        description: 'The most rows to give. Default: 100 as JSON, and all as CSV.'
        schema:
          description: 'The most rows to give. Default: 100 as JSON, and all as CSV.'
          type: integer
          format: uint
          minimum: 0
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: 'JSON, or CSV on `Accept: text/csv`.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rows'
            text/csv:
              schema:
                type: string
      security:
      - token:
        - read
        - all_models
  /v1/datasets/{reference}/separability:
    get:
      tags:
      - Datasets
      summary: Whether a plane, a curved surface or nothing parts the classes
      operationId: getSeparability
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: target
        description: The column of classes.
        required: true
        schema:
          description: The column of classes.
          type: string
        style: form
      - in: query
        name: features
        description: 'Column names with commas between. Default: every column but the target, identifiers and free text.'
        schema:
          description: 'Column names with commas between. Default: every column but the target, identifiers and free text.'
          type: string
        style: form
      - in: query
        name: exclude
        description: Columns to leave out, with commas between.
        schema:
          description: Columns to leave out, with commas between.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Separability'
      security:
      - token:
        - read
        - all_models
  /v1/algorithms:
    get:
      tags:
      - Models
      summary: List the algorithms and their parameters
      operationId: listAlgorithms
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlgorithmList'
      security:
      - token:
        - read
  /v1/models:
    get:
      tags:
      - Models
      summary: List models
      operationId: listModels
      parameters:
      - in: query
        name: name
        description: Only the versions of this name.
        schema:
          description: Only the versions of this name.
          type: string
        style: form
      - in: query
        name: owner
        description: 'Only this user''s. Default: your own, and those shared with you.'
        schema:
          description: 'Only this user''s. Default: your own, and those shared with you.'
          type: string
        style: form
      - in: query
        name: tag
        description: Only those with all these tags, which have commas between.
        schema:
          description: Only those with all these tags, which have commas between.
          type: string
        style: form
      - in: query
        name: search
        description: Only those whose name or description holds this text.
        schema:
          description: Only those whose name or description holds this text.
          type: string
        style: form
      - in: query
        name: sort
        description: '`created_at`, `name`, `description` or `tags`; for models also `dataset` or a metric. A leading `-` puts the highest first. Default: `-created_at`.'
        schema:
          description: '`created_at`, `name`, `description` or `tags`; for models also `dataset` or a metric. A leading `-` puts the highest first. Default: `-created_at`.'
          type: string
        style: form
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      - in: query
        name: status
        schema:
          $ref: '#/components/schemas/Status'
        style: form
      - in: query
        name: algorithm
        schema:
          type: string
        style: form
      - in: query
        name: dataset
        description: Only those trained on this dataset.
        schema:
          description: Only those trained on this dataset.
          type: string
        style: form
      - in: query
        name: metric
        description: Only those that have this test metric, such as `accuracy`. A model that is not supervised may use its training one.
        schema:
          description: Only those that have this test metric, such as `accuracy`. A model that is not supervised may use its training one.
          type: string
        style: form
      - in: query
        name: min
        description: The least value of the metric.
        schema:
          description: The least value of the metric.
          type: number
          format: double
        style: form
      - in: query
        name: max
        description: The greatest value of the metric.
        schema:
          description: The greatest value of the metric.
          type: number
          format: double
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelList'
      security:
      - token:
        - read
        - all_models
    post:
      tags:
      - Models
      summary: Train a model, as a job
      operationId: trainModel
      parameters:
      - in: query
        name: wait
        description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
        schema:
          description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
          type: number
          format: double
          minimum: 0
        style: form
      - in: header
        name: Idempotency-Key
        description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
        schema:
          description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
          type: string
          minLength: 1
          maxLength: 255
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Train'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: The job succeeded within `wait`. If it fails, the reply is 422 with the cause.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '202':
          description: The job is stored, and goes on without you. `Location` has the address to ask.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
      security:
      - token:
        - full
  /v1/models/{reference}:
    get:
      tags:
      - Models
      summary: A model's status, parameters and metrics
      operationId: getModel
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: wait
        description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
        schema:
          description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
          type: number
          format: double
          minimum: 0
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: All that a model says about itself.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
      security:
      - token:
        - read
    delete:
      tags:
      - Models
      summary: Delete a model and its evaluations, and cancel its jobs
      operationId: deleteModel
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
    patch:
      tags:
      - Models
      summary: Change a model's description or tags
      operationId: describeModel
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Remarks'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: All that a model says about itself.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
      security:
      - token:
        - full
  /v1/jobs:
    get:
      tags:
      - Jobs
      summary: List jobs
      operationId: listJobs
      parameters:
      - in: query
        name: status
        schema:
          $ref: '#/components/schemas/Status'
        style: form
      - in: query
        name: model
        description: Only those that train or evaluate this model.
        schema:
          description: Only those that train or evaluate this model.
          type: string
        style: form
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobList'
      security:
      - token:
        - read
        - all_models
  /v1/jobs/{id}:
    get:
      tags:
      - Jobs
      summary: A job's status and progress
      operationId: getJob
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      - in: query
        name: wait
        description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
        schema:
          description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
          type: number
          format: double
          minimum: 0
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
      security:
      - token:
        - read
  /v1/jobs/{id}/events:
    get:
      tags:
      - Jobs
      summary: Stream a job's learning curve
      operationId: streamJob
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: 'Server-sent events, from the start or after `Last-Event-ID`. Each message is a point such as `{"step": 3, "loss": 0.41}`. The last event is named `end`, and holds the job.'
          content:
            text/event-stream:
              schema:
                type: object
                properties:
                  id:
                    type: string
                  event:
                    type: string
                  data:
                    type: string
                required:
                - data
      security:
      - token:
        - read
  /v1/jobs/{id}/cancel:
    post:
      tags:
      - Jobs
      summary: Cancel a job
      operationId: cancelJob
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
      security:
      - token:
        - full
  /v1/models/{reference}/predict:
    post:
      tags:
      - Predictions
      summary: Answer for new rows
      operationId: predict
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: delimiter
        description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
        schema:
          description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
          type: string
        style: form
      - in: query
        name: decimal
        description: 'The decimal mark. Default: what the numbers show.'
        schema:
          description: 'The decimal mark. Default: what the numbers show.'
          $ref: '#/components/schemas/Decimal'
        style: form
      - in: query
        name: dates
        description: 'The order of day, month and year. Default: what the dates show.'
        schema:
          description: 'The order of day, month and year. Default: what the dates show.'
          $ref: '#/components/schemas/Dates'
        style: form
      - in: query
        name: skip
        description: The number of lines to pass over at the top.
        schema:
          description: The number of lines to pass over at the top.
          type: integer
          format: uint
          minimum: 0
          default: 0
        style: form
      - in: query
        name: header
        description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
        schema:
          description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
          type: string
        style: form
      - in: query
        name: footer
        description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
        schema:
          description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
          type: integer
          format: uint
          minimum: 0
        style: form
      - in: query
        name: sheet
        description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
        schema:
          description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
          type: string
        style: form
      - in: query
        name: encoding
        description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
        schema:
          description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
          type: string
        style: form
      - in: query
        name: missing
        description: |-
          The words that mean a missing value, separated by commas, in place of the usual ones.
          An empty cell is always missing.
        schema:
          description: |-
            The words that mean a missing value, separated by commas, in place of the usual ones.
            An empty cell is always missing.
          type: string
        style: form
      - in: query
        name: invalid
        description: What to do with a cell that cannot be read as its column's type.
        schema:
          description: What to do with a cell that cannot be read as its column's type.
          $ref: '#/components/schemas/Invalid'
        style: form
      - in: query
        name: types
        description: Column types to use, as in `zip:category,mass:number`.
        schema:
          description: Column types to use, as in `zip:category,mass:number`.
          type: string
        style: form
      - in: query
        name: k
        description: Cuts a hierarchy anew, into so many clusters.
        schema:
          description: Cuts a hierarchy anew, into so many clusters.
          type: integer
          format: uint
          minimum: 1
        style: form
      - in: query
        name: height
        description: Cuts a hierarchy anew, at this height.
        schema:
          description: Cuts a hierarchy anew, at this height.
          type: number
          format: double
          minimum: 0
        style: form
      - in: query
        name: distances
        description: With `all`, a clusterer gives each row's `center_distances` to every centre.
        schema:
          description: With `all`, a clusterer gives each row's `center_distances` to every centre.
          $ref: '#/components/schemas/Distances'
        style: form
      - in: query
        name: rule
        description: 'Default: the one that the other fields suggest, or else `min_error`.'
        schema:
          description: 'Default: the one that the other fields suggest, or else `min_error`.'
          $ref: '#/components/schemas/Rule'
        style: form
      - in: query
        name: loss
        description: 'For each true class, the cost of missing it, or of each decision: `loss[true][decided]`. Default: 1 for any error.'
        schema:
          description: An object with an entry for each class, or a list in the order of the classes.
          anyOf:
          - type: object
            additionalProperties:
              description: 'For one true class: the cost of any wrong decision, or of each decision.'
              anyOf:
              - type: number
                format: double
                minimum: 0
                maximum: 1e100
              - description: An object with an entry for each class, or a list in the order of the classes.
                anyOf:
                - type: object
                  additionalProperties:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
                - type: array
                  items:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
          - type: array
            items:
              description: 'For one true class: the cost of any wrong decision, or of each decision.'
              anyOf:
              - type: number
                format: double
                minimum: 0
                maximum: 1e100
              - description: An object with an entry for each class, or a list in the order of the classes.
                anyOf:
                - type: object
                  additionalProperties:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
                - type: array
                  items:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
        style: form
      - in: query
        name: reject
        description: 'For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.'
        schema:
          description: 'For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.'
          type: number
          format: double
          minimum: 0
          maximum: 1e100
        style: form
      - in: query
        name: positive
        description: 'The class that counts as an alarm. Default: the second of two.'
        schema:
          description: 'The class that counts as an alarm. Default: the second of two.'
          type:
          - string
          - number
          - boolean
        style: form
      - in: query
        name: threshold
        description: '`positive` is decided from this probability on.'
        schema:
          description: '`positive` is decided from this probability on.'
          type: number
          format: double
          minimum: 0
          maximum: 1
        style: form
      requestBody:
        description: Rows as delimited text, JSON, a workbook, Parquet or ARFF, plain or gzipped. The content shows which.
        content:
          application/json:
            schema:
              type: object
              properties:
                rows:
                  description: Each row maps column names to values.
                  type: array
                  items:
                    type: object
                dataset:
                  description: A stored dataset, in place of `rows`. Not for uploads.
                  type: string
                decision:
                  $ref: '#/components/schemas/Decision'
              examples:
              - rows:
                - island: Biscoe
                  bill_length_mm: 46.1
          text/csv:
            schema:
              type: string
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: string
                  format: binary
              required:
              - file
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: 'JSON, or CSV on `Accept: text/csv`.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PredictionsAnswer'
            text/csv:
              schema:
                type: string
      security:
      - token:
        - predict
  /v1/models/{reference}/details:
    get:
      tags:
      - Predictions
      summary: What a model learned
      operationId: getDetails
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DetailsAnswer'
      security:
      - token:
        - read
  /v1/models/{reference}/curves:
    get:
      tags:
      - Predictions
      summary: A classifier's ROC, precision-recall and calibration curves on its test rows
      operationId: getCurves
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TestCurvesAnswer'
      security:
      - token:
        - read
  /v1/models/{reference}/clusters:
    get:
      tags:
      - Predictions
      summary: A clusterer's clusters
      operationId: getClusters
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: k
        description: Cuts a hierarchy anew, into so many clusters.
        schema:
          description: Cuts a hierarchy anew, into so many clusters.
          type: integer
          format: uint
          minimum: 1
        style: form
      - in: query
        name: height
        description: Cuts a hierarchy anew, at this height.
        schema:
          description: Cuts a hierarchy anew, at this height.
          type: number
          format: double
          minimum: 0
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterReportAnswer'
      security:
      - token:
        - read
  /v1/models/{reference}/assignments:
    get:
      tags:
      - Predictions
      summary: The cluster of each training row
      operationId: getAssignments
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: k
        description: Cuts a hierarchy anew, into so many clusters.
        schema:
          description: Cuts a hierarchy anew, into so many clusters.
          type: integer
          format: uint
          minimum: 1
        style: form
      - in: query
        name: height
        description: Cuts a hierarchy anew, at this height.
        schema:
          description: Cuts a hierarchy anew, at this height.
          type: number
          format: double
          minimum: 0
        style: form
      - in: query
        name: distances
        description: With `all`, a clusterer gives each row's `center_distances` to every centre.
        schema:
          description: With `all`, a clusterer gives each row's `center_distances` to every centre.
          $ref: '#/components/schemas/Distances'
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: 'JSON, or CSV on `Accept: text/csv`.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PredictionsAnswer'
            text/csv:
              schema:
                type: string
      security:
      - token:
        - read
  /v1/cluster:
    post:
      tags:
      - Predictions
      summary: Cluster a few rows at once, and store nothing
      operationId: cluster
      parameters:
      - in: query
        name: k
        description: Cuts a hierarchy anew, into so many clusters.
        schema:
          description: Cuts a hierarchy anew, into so many clusters.
          type: integer
          format: uint
          minimum: 1
        style: form
      - in: query
        name: height
        description: Cuts a hierarchy anew, at this height.
        schema:
          description: Cuts a hierarchy anew, at this height.
          type: number
          format: double
          minimum: 0
        style: form
      - in: query
        name: distances
        description: With `all`, a clusterer gives each row's `center_distances` to every centre.
        schema:
          description: With `all`, a clusterer gives each row's `center_distances` to every centre.
          $ref: '#/components/schemas/Distances'
        style: form
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ClusterRequest'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Clustered'
      security:
      - token:
        - read
        - all_models
  /v1/models/{reference}/evaluations:
    get:
      tags:
      - Evaluations
      summary: List a model's evaluations
      operationId: listEvaluations
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EvaluationList'
      security:
      - token:
        - read
    post:
      tags:
      - Evaluations
      summary: Score a model on labelled rows, as a job
      operationId: evaluate
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      - in: query
        name: label
        description: 'For a clusterer: the column to compare the clusters with. Default: the model''s `target`, if it has one.'
        schema:
          description: 'For a clusterer: the column to compare the clusters with. Default: the model''s `target`, if it has one.'
          type: string
        style: form
      - in: query
        name: weight
        description: A column that says how many times each row counts.
        schema:
          description: A column that says how many times each row counts.
          type: string
        style: form
      - in: query
        name: rule
        description: 'Default: the one that the other fields suggest, or else `min_error`.'
        schema:
          description: 'Default: the one that the other fields suggest, or else `min_error`.'
          $ref: '#/components/schemas/Rule'
        style: form
      - in: query
        name: loss
        description: 'For each true class, the cost of missing it, or of each decision: `loss[true][decided]`. Default: 1 for any error.'
        schema:
          description: An object with an entry for each class, or a list in the order of the classes.
          anyOf:
          - type: object
            additionalProperties:
              description: 'For one true class: the cost of any wrong decision, or of each decision.'
              anyOf:
              - type: number
                format: double
                minimum: 0
                maximum: 1e100
              - description: An object with an entry for each class, or a list in the order of the classes.
                anyOf:
                - type: object
                  additionalProperties:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
                - type: array
                  items:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
          - type: array
            items:
              description: 'For one true class: the cost of any wrong decision, or of each decision.'
              anyOf:
              - type: number
                format: double
                minimum: 0
                maximum: 1e100
              - description: An object with an entry for each class, or a list in the order of the classes.
                anyOf:
                - type: object
                  additionalProperties:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
                - type: array
                  items:
                    type: number
                    format: double
                    minimum: 0
                    maximum: 1e100
        style: form
      - in: query
        name: reject
        description: 'For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.'
        schema:
          description: 'For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.'
          type: number
          format: double
          minimum: 0
          maximum: 1e100
        style: form
      - in: query
        name: positive
        description: 'The class that counts as an alarm. Default: the second of two.'
        schema:
          description: 'The class that counts as an alarm. Default: the second of two.'
          type:
          - string
          - number
          - boolean
        style: form
      - in: query
        name: threshold
        description: '`positive` is decided from this probability on.'
        schema:
          description: '`positive` is decided from this probability on.'
          type: number
          format: double
          minimum: 0
          maximum: 1
        style: form
      - in: query
        name: wait
        description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
        schema:
          description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
          type: number
          format: double
          minimum: 0
        style: form
      - in: query
        name: delimiter
        description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
        schema:
          description: 'The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.'
          type: string
        style: form
      - in: query
        name: decimal
        description: 'The decimal mark. Default: what the numbers show.'
        schema:
          description: 'The decimal mark. Default: what the numbers show.'
          $ref: '#/components/schemas/Decimal'
        style: form
      - in: query
        name: dates
        description: 'The order of day, month and year. Default: what the dates show.'
        schema:
          description: 'The order of day, month and year. Default: what the dates show.'
          $ref: '#/components/schemas/Dates'
        style: form
      - in: query
        name: skip
        description: The number of lines to pass over at the top.
        schema:
          description: The number of lines to pass over at the top.
          type: integer
          format: uint
          minimum: 0
          default: 0
        style: form
      - in: query
        name: header
        description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
        schema:
          description: '`true`, `false`, or `2` for two header rows. Default: what the first rows show.'
          type: string
        style: form
      - in: query
        name: footer
        description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
        schema:
          description: 'The number of rows to leave out at the end. Default: those that look like totals or notes.'
          type: integer
          format: uint
          minimum: 0
        style: form
      - in: query
        name: sheet
        description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
        schema:
          description: 'A workbook''s sheet, by its name or its number from 1. Default: the first that holds a table.'
          type: string
        style: form
      - in: query
        name: encoding
        description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
        schema:
          description: 'The text''s encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.'
          type: string
        style: form
      - in: query
        name: missing
        description: |-
          The words that mean a missing value, separated by commas, in place of the usual ones.
          An empty cell is always missing.
        schema:
          description: |-
            The words that mean a missing value, separated by commas, in place of the usual ones.
            An empty cell is always missing.
          type: string
        style: form
      - in: query
        name: invalid
        description: What to do with a cell that cannot be read as its column's type.
        schema:
          description: What to do with a cell that cannot be read as its column's type.
          $ref: '#/components/schemas/Invalid'
        style: form
      - in: query
        name: types
        description: Column types to use, as in `zip:category,mass:number`.
        schema:
          description: Column types to use, as in `zip:category,mass:number`.
          type: string
        style: form
      - in: header
        name: Idempotency-Key
        description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
        schema:
          description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
          type: string
          minLength: 1
          maxLength: 255
        style: simple
      requestBody:
        description: Rows as delimited text, JSON, a workbook, Parquet or ARFF, plain or gzipped. The content shows which.
        content:
          application/json:
            schema:
              type: object
              properties:
                rows:
                  description: Each row maps column names to values.
                  type: array
                  items:
                    type: object
                dataset:
                  description: A stored dataset, in place of `rows`. Not for uploads.
                  type: string
                decision:
                  $ref: '#/components/schemas/Decision'
              examples:
              - rows:
                - island: Biscoe
                  bill_length_mm: 46.1
          text/csv:
            schema:
              type: string
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: string
                  format: binary
              required:
              - file
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: The job succeeded within `wait`. If it fails, the reply is 422 with the cause.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        '202':
          description: The job is stored, and goes on without you. `Location` has the address to ask.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
      security:
      - token:
        - full
  /v1/evaluations/{id}:
    get:
      tags:
      - Evaluations
      summary: An evaluation's status and metrics
      operationId: getEvaluation
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      - in: query
        name: wait
        description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
        schema:
          description: Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
          type: number
          format: double
          minimum: 0
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
      security:
      - token:
        - read
    delete:
      tags:
      - Evaluations
      summary: Delete an evaluation
      operationId: deleteEvaluation
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
  /v1/datasets/{reference}/shares:
    get:
      tags:
      - Sharing
      summary: List whom this version is shared with
      operationId: listDatasetShares
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ShareList'
      security:
      - token:
        - read
        - all_models
    post:
      tags:
      - Sharing
      summary: Let another user, or everyone, read this version
      operationId: shareDataset
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewShare'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Share'
      security:
      - token:
        - full
  /v1/datasets/{reference}/shares/{user}:
    delete:
      tags:
      - Sharing
      summary: Take a share back
      operationId: unshareDataset
      parameters:
      - in: path
        name: reference
        description: An id, or a name with its version if it has several.
        required: true
        schema:
          description: An id, or a name with its version if it has several.
          type: string
        style: simple
      - in: path
        name: user
        description: A user's name, or `everyone`.
        required: true
        schema:
          description: A user's name, or `everyone`.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
  /v1/models/{reference}/shares:
    get:
      tags:
      - Sharing
      summary: List whom this version is shared with
      operationId: listModelShares
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ShareList'
      security:
      - token:
        - read
        - all_models
    post:
      tags:
      - Sharing
      summary: Let another user, or everyone, read this version
      operationId: shareModel
      parameters:
      - in: path
        name: reference
        description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
        required: true
        schema:
          description: An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
          type: string
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewShare'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Share'
      security:
      - token:
        - full
  /v1/models/{reference}/shares/{user}:
    delete:
      tags:
      - Sharing
      summary: Take a share back
      operationId: unshareModel
      parameters:
      - in: path
        name: reference
        description: An id, or a name with its version if it has several.
        required: true
        schema:
          description: An id, or a name with its version if it has several.
          type: string
        style: simple
      - in: path
        name: user
        description: A user's name, or `everyone`.
        required: true
        schema:
          description: A user's name, or `everyone`.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
  /v1/models/{reference}/aliases/{alias}:
    put:
      tags:
      - Sharing
      summary: Point an alias to this version, in one step
      operationId: setAlias
      parameters:
      - in: path
        name: reference
        description: An id, a name, or `name@version`.
        required: true
        schema:
          description: An id, a name, or `name@version`.
          type: string
        style: simple
      - in: path
        name: alias
        description: A word such as `production`, for use as `name@alias`.
        required: true
        schema:
          description: A word such as `production`, for use as `name@alias`.
          type: string
        style: simple
      - in: query
        name: from
        description: Moves it only if it now points to this version. 0 means that it must not exist.
        schema:
          description: Moves it only if it now points to this version. 0 means that it must not exist.
          type: integer
          format: uint32
          minimum: 0
          maximum: 4294967295
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: All that a model says about itself.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
      security:
      - token:
        - full
    delete:
      tags:
      - Sharing
      summary: Delete an alias of this name
      operationId: deleteAlias
      parameters:
      - in: path
        name: reference
        description: An id, a name, or `name@version`.
        required: true
        schema:
          description: An id, a name, or `name@version`.
          type: string
        style: simple
      - in: path
        name: alias
        description: A word such as `production`, for use as `name@alias`.
        required: true
        schema:
          description: A word such as `production`, for use as `name@alias`.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
  /v1/me:
    get:
      tags:
      - Accounts
      summary: Who you are, what you store, and what your token allows
      operationId: getIdentity
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Identity'
      security:
      - token:
        - read
        - all_models
  /v1/users:
    get:
      tags:
      - Accounts
      summary: List users
      operationId: listUsers
      parameters:
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UserList'
      security:
      - token:
        - read
        - all_models
        - admin
    post:
      tags:
      - Accounts
      summary: Add a user, with a first token
      operationId: addUser
      parameters:
      - in: header
        name: Idempotency-Key
        description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
        schema:
          description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
          type: string
          minLength: 1
          maxLength: 255
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewUser'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: Stored. `Location` has its address.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewUserReply'
      security:
      - token:
        - full
        - admin
  /v1/users/{user}:
    get:
      tags:
      - Accounts
      summary: A user's state and storage
      operationId: getUser
      parameters:
      - in: path
        name: user
        description: A name or an id.
        required: true
        schema:
          description: A name or an id.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
      security:
      - token:
        - read
        - all_models
        - admin
    delete:
      tags:
      - Accounts
      summary: Delete a user, with all their datasets and models
      operationId: deleteUser
      parameters:
      - in: path
        name: user
        description: A name or an id.
        required: true
        schema:
          description: A name or an id.
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
        - admin
    patch:
      tags:
      - Accounts
      summary: Disable or enable a user, or set their quota
      operationId: changeUser
      parameters:
      - in: path
        name: user
        description: A name or an id.
        required: true
        schema:
          description: A name or an id.
          type: string
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UserChange'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
      security:
      - token:
        - full
        - admin
  /v1/tokens:
    get:
      tags:
      - Accounts
      summary: List your tokens, without their secrets
      operationId: listTokens
      parameters:
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TokenList'
      security:
      - token:
        - full
    post:
      tags:
      - Accounts
      summary: Make a token
      operationId: addToken
      parameters:
      - in: header
        name: Idempotency-Key
        description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
        schema:
          description: Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.
          type: string
          minLength: 1
          maxLength: 255
        style: simple
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TokenTerms'
        required: true
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: Stored. `Location` has its address.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewTokenReply'
      security:
      - token:
        - full
  /v1/tokens/{id}:
    get:
      tags:
      - Accounts
      summary: What a token allows
      operationId: getToken
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
      security:
      - token:
        - full
    delete:
      tags:
      - Accounts
      summary: Revoke a token
      operationId: revokeToken
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
        style: simple
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '204':
          description: no content
      security:
      - token:
        - full
  /v1/audit:
    get:
      tags:
      - Accounts
      summary: Who created, shared and deleted what
      operationId: listAudit
      parameters:
      - in: query
        name: user
        description: Only what the user of this name did.
        schema:
          description: Only what the user of this name did.
          type: string
        style: form
      - in: query
        name: action
        schema:
          $ref: '#/components/schemas/Action'
        style: form
      - in: query
        name: target
        description: Only what was done to this id.
        schema:
          description: Only what was done to this id.
          type: string
        style: form
      - in: query
        name: limit
        description: 'The most items to list. Default: 100.'
        schema:
          description: 'The most items to list. Default: 100.'
          type: integer
          format: uint32
          minimum: 1
          maximum: 1000
        style: form
      - in: query
        name: after
        description: The `next` of the previous part.
        schema:
          description: The `next` of the previous part.
          type: string
        style: form
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Part of a list; newest first, unless it is sorted otherwise.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditEntryList'
      security:
      - token:
        - read
        - all_models
  /healthz:
    get:
      tags:
      - Service
      summary: Whether the process answers
      operationId: checkHealth
      responses:
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /readyz:
    get:
      tags:
      - Service
      summary: Whether the database answers too
      operationId: checkReadiness
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: ''
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /metrics:
    get:
      tags:
      - Service
      summary: Requests, queue, jobs and storage, for Prometheus
      operationId: getMetrics
      responses:
        default:
          description: A problem. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '200':
          description: Metrics in the OpenMetrics format.
          content:
            application/openmetrics-text:
              schema:
                type: string
      security:
      - token:
        - read
        - all_models
        - admin
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The admin's token is in the file `admin-auth` in the data directory. Each operation lists the least scope that it needs (`predict`, `read` or `full`), and whether the token must be the `admin`'s, or be for `all_models`.
  schemas:
    Decimal:
      type: string
      enum:
      - .
      - ','
    Dates:
      type: string
      enum:
      - dmy
      - mdy
      - ymd
    Invalid:
      type: string
      enum:
      - refuse
      - missing
    Decision:
      description: How a classifier's probabilities become a class.
      type: object
      properties:
        rule:
          description: 'Default: the one that the other fields suggest, or else `min_error`.'
          anyOf:
          - $ref: '#/components/schemas/Rule'
          - type: 'null'
        loss:
          description: 'For each true class, the cost of missing it, or of each decision: `loss[true][decided]`. Default: 1 for any error.'
          anyOf:
          - description: An object with an entry for each class, or a list in the order of the classes.
            anyOf:
            - type: object
              additionalProperties:
                description: 'For one true class: the cost of any wrong decision, or of each decision.'
                anyOf:
                - type: number
                  format: double
                  minimum: 0
                  maximum: 1e100
                - description: An object with an entry for each class, or a list in the order of the classes.
                  anyOf:
                  - type: object
                    additionalProperties:
                      type: number
                      format: double
                      minimum: 0
                      maximum: 1e100
                  - type: array
                    items:
                      type: number
                      format: double
                      minimum: 0
                      maximum: 1e100
            - type: array
              items:
                description: 'For one true class: the cost of any wrong decision, or of each decision.'
                anyOf:
                - type: number
                  format: double
                  minimum: 0
                  maximum: 1e100
                - description: An object with an entry for each class, or a list in the order of the classes.
                  anyOf:
                  - type: object
                    additionalProperties:
                      type: number
                      format: double
                      minimum: 0
                      maximum: 1e100
                  - type: array
                    items:
                      type: number
                      format: double
                      minimum: 0
                      maximum: 1e100
          - type: 'null'
        reject:
          description: 'For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.'
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          maximum: 1e100
        positive:
          description: 'The class that counts as an alarm. Default: the second of two.'
          type:
          - string
          - number
          - boolean
          - 'null'
        threshold:
          description: '`positive` is decided from this probability on.'
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          maximum: 1
        alpha:
          description: 'For `neyman_pearson`: the most false alarms, as a share of the rows that are not `positive`.'
          type:
          - number
          - 'null'
          format: double
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        confidence:
          description: 'For `neyman_pearson`: the chance that the rate on new rows is within `alpha`. Default: 0.9.'
          type:
          - number
          - 'null'
          format: double
          minimum: 0.5
          exclusiveMaximum: 1
        fraction:
          description: |-
            For `minimax` and `neyman_pearson`: the share of the training rows that set the rule, and that the fit
            does not see. Default: from 0.5 of few rows to 0.1 of many.
          type:
          - number
          - 'null'
          format: double
          exclusiveMinimum: 0
          exclusiveMaximum: 1
      additionalProperties: false
    Rule:
      type: string
      enum:
      - min_error
      - min_risk
      - threshold
      - minimax
      - neyman_pearson
    Dataset:
      type: object
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        version:
          type: integer
          format: uint32
          minimum: 0
        owner:
          description: The name of a user. Others reach what that one has shared as `owner:name`.
          type: string
        description:
          type: string
        tags:
          type: array
          items:
            type: string
        created_at:
          type: string
        rows:
          type: integer
          format: uint
          minimum: 0
        columns:
          type: array
          items:
            $ref: '#/components/schemas/ColumnSummary'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        kept_by:
          description: The ids of the models that keep copies of its rows, or something about each. Deleting the dataset leaves those.
          type: array
          items:
            type: string
        kept_by_others:
          description: 'For its owner: the number of such models that others have, and have not shared.'
          type: integer
          format: uint32
          minimum: 0
      required:
      - id
      - version
      - owner
      - description
      - tags
      - created_at
      - rows
      - columns
      - warnings
      - kept_by
      - kept_by_others
    ColumnSummary:
      type: object
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/Kind'
        missing:
          description: The number of missing cells.
          type: integer
          format: uint
          minimum: 0
        min:
          description: The least number, or the earliest datetime.
        max: true
        mean:
          type:
          - number
          - 'null'
          format: double
        std:
          description: The sample standard deviation.
          type:
          - number
          - 'null'
          format: double
        quantiles:
          description: At `0.05`, `0.25`, `0.5`, `0.75` and `0.95`, from at most 10,000 sampled rows.
          type:
          - object
          - 'null'
          additionalProperties: true
        histogram:
          description: The number of cells in each of ten equal steps from `min` to `max`.
          type:
          - array
          - 'null'
          items:
            type: integer
            format: uint
            minimum: 0
          minItems: 10
          maxItems: 10
        distinct:
          description: The number of different categories, booleans or texts.
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
        levels:
          description: The ten commonest categories or booleans.
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Level'
      required:
      - name
      - type
      - missing
    Kind:
      type: string
      enum:
      - number
      - category
      - boolean
      - datetime
      - text
    Level:
      type: object
      properties:
        value: true
        count:
          type: integer
          format: uint
          minimum: 0
      required:
      - value
      - count
    Warning:
      description: Something that the service decided for the user.
      type: object
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    Problem:
      type: object
      properties:
        status:
          type: integer
          format: uint16
          minimum: 0
          maximum: 65535
        title:
          type: string
        code:
          $ref: '#/components/schemas/Code'
        detail:
          description: The cause, and the way out.
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Fault'
        job:
          description: The job that failed, when the request waited for one.
          type:
          - string
          - 'null'
        model:
          description: That job's model.
          type:
          - string
          - 'null'
      required:
      - status
      - title
      - code
      - detail
    Code:
      description: The kind of an error. Programs can rely on these names.
      type: string
      enum:
      - malformed_request
      - unauthorized
      - forbidden
      - not_found
      - method_not_allowed
      - request_timeout
      - not_ready
      - conflict
      - too_large
      - invalid_request
      - invalid_data
      - limit_exceeded
      - quota_exceeded
      - fit_failed
      - cancelled
      - interrupted
      - too_many_requests
      - storage_full
      - internal
    Fault:
      description: The part of a request that an error is about.
      type: object
      properties:
        pointer:
          description: A JSON Pointer into the request's body.
          type:
          - string
          - 'null'
        line:
          description: A line of the file, counted from 1.
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
        column:
          description: The name of a column.
          type:
          - string
          - 'null'
        message:
          type: string
      required:
      - message
    DatasetList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    Remarks:
      description: What is left out stays as it is.
      type: object
      properties:
        description:
          type:
          - string
          - 'null'
          maxLength: 2000
          default: null
        tags:
          description: They replace all earlier ones. None may hold a comma.
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
            maxLength: 64
          maxItems: 32
          default: null
      additionalProperties: false
    Rows:
      type: object
      properties:
        rows:
          description: Each maps column names to values. A missing value is null.
          type: array
          items:
            type: object
            additionalProperties: true
      required:
      - rows
    Separability:
      type: object
      properties:
        verdict:
          description: The worst of the pairs'.
          allOf:
          - $ref: '#/components/schemas/Verdict'
        advice:
          description: What kind of model to try.
          type: string
        target:
          type: string
        features:
          type: array
          items:
            type: string
        classes:
          type: array
          items: true
        rows:
          type: integer
          format: uint
          minimum: 0
        leave_one_out_error:
          description: The share of rows whose nearest other row is of another class.
          type: number
          format: double
        vote_error:
          description: The same for the vote of the seven nearest.
          type: number
          format: double
        bayes_error:
          description: Bounds on the error of the best possible classifier. They hold for many rows.
          allOf:
          - $ref: '#/components/schemas/BayesError'
        pairs:
          type: array
          items:
            $ref: '#/components/schemas/Pair'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - verdict
      - advice
      - target
      - features
      - classes
      - rows
      - leave_one_out_error
      - vote_error
      - bayes_error
      - pairs
      - warnings
    Verdict:
      type: string
      enum:
      - linear
      - nonlinear
      - overlapping
    BayesError:
      type: object
      properties:
        lower:
          type: number
          format: double
        upper:
          type: number
          format: double
      required:
      - lower
      - upper
    Pair:
      type: object
      properties:
        classes:
          type: array
          items: true
          minItems: 2
          maxItems: 2
        verdict:
          $ref: '#/components/schemas/Verdict'
        plane:
          description: One that parts the two classes, if there is any.
          anyOf:
          - $ref: '#/components/schemas/Plane'
          - type: 'null'
        linear_error:
          description: The share of rows on the wrong side of a plane that is about the best.
          type: number
          format: double
        leave_one_out_error:
          description: The share of rows whose nearest other row is of another class.
          type: number
          format: double
        vote_error:
          description: The same for the vote of the seven nearest.
          type: number
          format: double
        bayes_error:
          description: Bounds on the error of the best possible classifier. They hold for many rows.
          allOf:
          - $ref: '#/components/schemas/BayesError'
      required:
      - classes
      - verdict
      - linear_error
      - leave_one_out_error
      - vote_error
      - bayes_error
    Plane:
      description: The sum is above 0 for every row of the second class, and below 0 for every row of the first.
      type: object
      properties:
        intercept:
          type: number
          format: double
        coefficients:
          description: In the columns' own units.
          type: object
          additionalProperties: true
        margin:
          description: The distance to the nearest row, in standard deviations.
          type: number
          format: double
      required:
      - intercept
      - coefficients
      - margin
    AlgorithmList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Algorithm'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    Algorithm:
      type: object
      properties:
        name:
          type: string
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/Task'
        summary:
          type: string
        params:
          description: A JSON Schema of the parameters, with their defaults and ranges.
        takes_weights:
          description: Whether a training request may name a `weight` column.
          type: boolean
      required:
      - name
      - tasks
      - summary
      - params
      - takes_weights
    Task:
      type: string
      enum:
      - classification
      - regression
      - clustering
      - transform
      - density
    Train:
      description: What is left out stays as it is.
      type: object
      properties:
        name:
          description: Reusing a name makes a new version.
          type:
          - string
          - 'null'
        dataset:
          description: An id, a name, `name@version`, or `owner:name` for another user's.
          type: string
        algorithm:
          description: One of those that `GET /v1/algorithms` lists.
          type: string
        target:
          description: The column to predict, or several numeric ones. A clusterer is only compared with it.
          anyOf:
          - $ref: '#/components/schemas/TargetNames'
          - type: 'null'
        task:
          description: 'Default: what the target''s type and the algorithm suggest.'
          anyOf:
          - $ref: '#/components/schemas/Task'
          - type: 'null'
        features:
          description: 'Default: every column but targets, identifiers and free text.'
          type:
          - array
          - 'null'
          items:
            type: string
        exclude:
          description: Columns to leave out of the features.
          type: array
          items:
            type: string
          default: []
        params:
          description: The algorithm's parameters.
          type: object
          additionalProperties: true
          default: {}
        preprocess:
          default:
            scale: null
            impute: median
          allOf:
          - $ref: '#/components/schemas/Preprocess'
        test:
          default: {}
          allOf:
          - $ref: '#/components/schemas/Test'
        group:
          description: Rows that share this column's value stay on one side of every split.
          type:
          - string
          - 'null'
        order_by:
          description: 'Splits follow this column''s order: earlier rows train, later ones test.'
          type:
          - string
          - 'null'
        weight:
          description: A column that says how many times each row counts, in the fit and in its metrics.
          type:
          - string
          - 'null'
        class_weights:
          description: 'Multiplies each class''s probability: by a number for the classes named, or, with `balanced`, by one over its share of the rows.'
          anyOf:
          - $ref: '#/components/schemas/ClassWeights'
          - type: 'null'
        calibration:
          description: Corrects a classifier's probabilities, on rows that its fit has not seen.
          default: none
          allOf:
          - $ref: '#/components/schemas/Calibration'
        decision:
          description: 'Default: the likeliest class.'
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        seed:
          description: The same request with the same seed gives the same model.
          type: integer
          format: uint64
          minimum: 0
          maximum: 9007199254740991
          default: 0
        description:
          type:
          - string
          - 'null'
          maxLength: 2000
          default: null
        tags:
          description: They replace all earlier ones. None may hold a comma.
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
            maxLength: 64
          maxItems: 32
          default: null
      additionalProperties: false
      required:
      - dataset
      - algorithm
      examples:
      - name: species
        dataset: penguins
        algorithm: mlp
        target: species
    TargetNames:
      anyOf:
      - type: string
      - type: array
        items:
          type: string
        minItems: 1
    Preprocess:
      description: What is done to the features before they are learned from.
      type: object
      properties:
        scale:
          description: 'Default: `standard`, unless the algorithm''s parameters say otherwise.'
          anyOf:
          - $ref: '#/components/schemas/Scale'
          - type: 'null'
          default: null
        impute:
          default: median
          allOf:
          - $ref: '#/components/schemas/Impute'
        extract:
          description: A transform of the scaled features, whose components the algorithm then learns from.
          anyOf:
          - $ref: '#/components/schemas/Nested'
          - type: 'null'
      additionalProperties: false
    Scale:
      description: 'How numbers are scaled: to a deviation of 1, to a range of 1, or not at all. They are always centred.'
      type: string
      enum:
      - standard
      - minmax
      - none
    Impute:
      description: What stands in for a missing number. A missing category is a level of its own.
      type: string
      enum:
      - median
      - mean
    Nested:
      description: An algorithm and its parameters, or only its name.
      anyOf:
      - type: string
      - type: object
        properties:
          algorithm:
            type: string
          params:
            type: object
            additionalProperties: true
            default: {}
        additionalProperties: false
        required:
        - algorithm
    Test:
      description: How the model is scored on rows that it has not seen.
      type: object
      properties:
        method:
          description: 'Default: `holdout` when supervised, and `none` when not.'
          anyOf:
          - $ref: '#/components/schemas/Method'
          - type: 'null'
        fraction:
          description: 'The share of rows that `holdout` sets aside. Default: 0.2.'
          type:
          - number
          - 'null'
          format: double
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        folds:
          description: 'The number of parts for `kfold`. Default: 5.'
          type:
          - integer
          - 'null'
          format: uint
          minimum: 2
        dataset:
          description: The rows for the method `dataset`.
          type:
          - string
          - 'null'
        refit:
          description: 'After scoring, fit the served model on all rows. Default: with `kfold` or `weight`, and for a clusterer.'
          type:
          - boolean
          - 'null'
      additionalProperties: false
    Method:
      type: string
      enum:
      - holdout
      - kfold
      - dataset
      - none
    ClassWeights:
      anyOf:
      - type: string
        enum:
        - balanced
      - description: An object with an entry for each class, or a list in the order of the classes.
        anyOf:
        - type: object
          additionalProperties:
            type: number
            format: double
            minimum: 0
            maximum: 1e100
        - type: array
          items:
            type: number
            format: double
            minimum: 0
            maximum: 1e100
    Calibration:
      type: string
      enum:
      - none
      - sigmoid
      - isotonic
    Model:
      description: All that a model says about itself.
      type: object
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        version:
          type: integer
          format: uint32
          minimum: 0
        owner:
          description: The name of a user. Others reach what that one has shared as `owner:name`.
          type: string
        description:
          type: string
        tags:
          type: array
          items:
            type: string
        created_at:
          type: string
        aliases:
          description: Each makes `name@alias` mean this version.
          type: array
          items:
            type: string
        status:
          description: That of its job. Only a model that has `succeeded` can be used.
          allOf:
          - $ref: '#/components/schemas/Status'
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
        job:
          type: string
        dataset:
          type: string
        keeps_rows:
          description: Whether it keeps training rows, or something about each. Its details then need access to the dataset.
          type: boolean
        algorithm:
          type: string
        task:
          $ref: '#/components/schemas/Task'
        target:
          anyOf:
          - $ref: '#/components/schemas/TargetNames'
          - type: 'null'
        features:
          type: array
          items:
            type: string
        classes:
          description: In rising order. Of two classes, the second is the positive one.
          type:
          - array
          - 'null'
          items: true
        params:
          description: Every parameter. One that the fit chooses is null until the job has succeeded.
          type: object
          additionalProperties: true
        preprocess:
          $ref: '#/components/schemas/Preprocess'
        test:
          $ref: '#/components/schemas/Test'
        group:
          type:
          - string
          - 'null'
        order_by:
          type:
          - string
          - 'null'
        weight:
          type:
          - string
          - 'null'
        class_weights:
          anyOf:
          - $ref: '#/components/schemas/ClassWeights'
          - type: 'null'
        calibration:
          $ref: '#/components/schemas/Calibration'
        decision:
          description: Null unless it is a classifier. What a rule found on its held-out rows is in the model's details.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        seed:
          type: integer
          format: uint64
          minimum: 0
        metrics:
          description: Null until the job has succeeded.
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - id
      - version
      - owner
      - description
      - tags
      - created_at
      - aliases
      - status
      - job
      - dataset
      - keeps_rows
      - algorithm
      - task
      - features
      - params
      - preprocess
      - test
      - calibration
      - seed
      - warnings
    Status:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
    Error:
      type: object
      properties:
        code:
          $ref: '#/components/schemas/Code'
        detail:
          description: The cause, and the way out.
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Fault'
      required:
      - code
      - detail
    Metrics:
      type: object
      properties:
        train:
          description: On at most 2,000 sampled training rows; for a clusterer, on all of them.
          allOf:
          - $ref: '#/components/schemas/Scores'
        test:
          description: On rows that the fit had not seen. With `kfold`, on the answers of all folds together.
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        baseline:
          description: What always answering the majority class or the mean scores on the test rows, or else on the training rows.
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
      required:
      - train
    Scores:
      anyOf:
      - $ref: '#/components/schemas/ClassificationScores'
      - $ref: '#/components/schemas/RegressionScores'
      - $ref: '#/components/schemas/ClusteringScores'
      - $ref: '#/components/schemas/TransformScores'
      - $ref: '#/components/schemas/DensityScores'
    ClassificationScores:
      type: object
      properties:
        rows:
          type: integer
          format: uint
          minimum: 0
        accuracy:
          description: A row that is rejected is not right.
          type: number
          format: double
        accuracy_interval:
          description: Holds the accuracy on all such rows with 95% confidence.
          type: array
          items:
            type: number
            format: double
          minItems: 2
          maxItems: 2
        balanced_accuracy:
          description: The mean recall of the classes that occur.
          type:
          - number
          - 'null'
          format: double
        f1_macro:
          description: The mean F1 of the classes that occur or are predicted.
          type:
          - number
          - 'null'
          format: double
        log_loss:
          type:
          - number
          - 'null'
          format: double
        auc:
          description: The area under the ROC curve. With more than two classes, the mean of each against the rest.
          type:
          - number
          - 'null'
          format: double
        mcc:
          description: Matthews' correlation coefficient.
          type:
          - number
          - 'null'
          format: double
        risk:
          description: The mean cost of a decision, under the `loss` and `reject` of the `decision`.
          type:
          - number
          - 'null'
          format: double
        reject_rate:
          description: The share of rows for which nothing was decided.
          type: number
          format: double
        accuracy_when_decided:
          type:
          - number
          - 'null'
          format: double
        positive: true
        false_alarm_rate:
          description: The share of the other classes' rows that were taken for `positive`.
          type:
          - number
          - 'null'
          format: double
        power:
          description: The share of the `positive` rows that were found.
          type:
          - number
          - 'null'
          format: double
        classes:
          description: The model's classes, and then any label that it never saw.
          type: array
          items: true
        confusion:
          description: A row for each true class, and a column for each predicted one. Rejected rows are in none.
          type: array
          items:
            type: array
            items:
              description: A sum of weights. It reads as a whole number where it is one.
              type: number
              format: double
        by_class:
          type: array
          items:
            $ref: '#/components/schemas/ClassScores'
        curves:
          description: For each class. Only an evaluation has them.
          type: array
          items:
            $ref: '#/components/schemas/Curves'
      required:
      - rows
      - accuracy
      - accuracy_interval
      - classes
      - confusion
      - by_class
    ClassScores:
      type: object
      properties:
        class: true
        support:
          description: The number of rows that truly are of this class.
          type: number
          format: double
        precision:
          type:
          - number
          - 'null'
          format: double
        recall:
          type:
          - number
          - 'null'
          format: double
        f1:
          type:
          - number
          - 'null'
          format: double
        risk:
          description: The mean cost of a decision, given that the row is of this class.
          type:
          - number
          - 'null'
          format: double
      required:
      - class
      - support
    Curves:
      description: One class against all the others.
      type: object
      properties:
        class: true
        auc:
          type:
          - number
          - 'null'
          format: double
        average_precision:
          type:
          - number
          - 'null'
          format: double
        roc:
          description: From the highest threshold to the lowest; at most about 200 points, evenly spaced along the curve.
          type: array
          items:
            $ref: '#/components/schemas/RocPoint'
        precision_recall:
          description: At the same thresholds.
          type: array
          items:
            $ref: '#/components/schemas/PrecisionPoint'
        calibration:
          description: Ten equal ranges of probability, less those that hold no row.
          type: array
          items:
            $ref: '#/components/schemas/CalibrationBin'
      required:
      - class
      - roc
      - precision_recall
      - calibration
    RocPoint:
      type: object
      properties:
        threshold:
          description: The class is decided from this probability on. Null where it never is.
          type:
          - number
          - 'null'
          format: double
        false_positive_rate:
          type:
          - number
          - 'null'
          format: double
        true_positive_rate:
          type:
          - number
          - 'null'
          format: double
    PrecisionPoint:
      type: object
      properties:
        threshold:
          type: number
          format: double
        precision:
          type: number
          format: double
        recall:
          type:
          - number
          - 'null'
          format: double
      required:
      - threshold
      - precision
    CalibrationBin:
      type: object
      properties:
        predicted:
          description: The mean probability.
          type: number
          format: double
        observed:
          description: The share of rows that were of the class.
          type: number
          format: double
        rows:
          description: A sum of weights. It reads as a whole number where it is one.
          type: number
          format: double
      required:
      - predicted
      - observed
      - rows
    RegressionScores:
      type: object
      properties:
        rows:
          type: integer
          format: uint
          minimum: 0
        rmse:
          type:
          - number
          - 'null'
          format: double
        rmse_interval:
          description: Holds the RMSE on all such rows with about 95% confidence.
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          minItems: 2
          maxItems: 2
        mae:
          type:
          - number
          - 'null'
          format: double
        r2:
          type:
          - number
          - 'null'
          format: double
        max_error:
          type:
          - number
          - 'null'
          format: double
        by_target:
          type: array
          items:
            $ref: '#/components/schemas/TargetScores'
      required:
      - rows
      - by_target
    TargetScores:
      type: object
      properties:
        target: true
        rmse:
          type:
          - number
          - 'null'
          format: double
        rmse_interval:
          description: Holds the RMSE on all such rows with about 95% confidence.
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          minItems: 2
          maxItems: 2
        mae:
          type:
          - number
          - 'null'
          format: double
        r2:
          type:
          - number
          - 'null'
          format: double
        max_error:
          type:
          - number
          - 'null'
          format: double
      required:
      - target
    ClusteringScores:
      description: How tight and how far apart the clusters are, after scaling. Noise takes no part.
      type: object
      properties:
        rows:
          type: integer
          format: uint
          minimum: 0
        inertia:
          description: The sum of the squared distances from rows to their centres.
          type: number
          format: double
        silhouette:
          description: Measured on at most 2,000 sampled rows.
          type:
          - number
          - 'null'
          format: double
        davies_bouldin:
          type:
          - number
          - 'null'
          format: double
        calinski_harabasz:
          type:
          - number
          - 'null'
          format: double
        adjusted_rand:
          type:
          - number
          - 'null'
          format: double
        nmi:
          description: Mutual information over the mean of the two entropies.
          type:
          - number
          - 'null'
          format: double
      required:
      - rows
      - inertia
    TransformScores:
      description: How much of the scaled inputs a transform's components keep.
      type: object
      properties:
        rows:
          type: integer
          format: uint
          minimum: 0
        explained_variance:
          description: The share of the squared distance from the training rows' mean.
          type:
          - number
          - 'null'
          format: double
        reconstruction_rmse:
          description: The root mean square distance from a row to what its components restore.
          type: number
          format: double
      required:
      - rows
      - reconstruction_rmse
    DensityScores:
      type: object
      properties:
        rows:
          type: integer
          format: uint
          minimum: 0
        log_likelihood:
          description: The mean of the rows' log densities, in the columns' own units.
          type: number
          format: double
      required:
      - rows
      - log_likelihood
    ModelList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Model'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    JobList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    Job:
      type: object
      properties:
        id:
          type: string
        model:
          description: The model that it trains or evaluates.
          type: string
        evaluation:
          type:
          - string
          - 'null'
        status:
          $ref: '#/components/schemas/Status'
        position:
          description: 'While it is queued: about which job it will be to start, from 1, as users take turns.'
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
        progress:
          description: From 0 to 1.
          type: number
          format: double
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
        attempts:
          description: How often it was started. A crash of the server costs one attempt.
          type: integer
          format: uint32
          minimum: 0
        created_at:
          type: string
        started_at:
          type:
          - string
          - 'null'
        finished_at:
          type:
          - string
          - 'null'
      required:
      - id
      - model
      - status
      - progress
      - attempts
      - created_at
    Distances:
      type: string
      enum:
      - own
      - all
    PredictionsAnswer:
      description: What a model says, and which model that was.
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
          format: uint32
          minimum: 0
        predictions:
          description: 'For each row, in order: a class (null if rejected), a number, a log density, a cluster (−1 for noise), or a list of targets or of components.'
          type: array
          items: true
        classes:
          type:
          - array
          - 'null'
          items: true
        probabilities:
          description: For each row, the probability of each of `classes`.
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - model
      - version
      - predictions
      - warnings
      additionalProperties: true
    DetailsAnswer:
      description: What a model says, and which model that was.
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
          format: uint32
          minimum: 0
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - model
      - version
      - warnings
      additionalProperties: true
    TestCurvesAnswer:
      description: What a model says, and which model that was.
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
          format: uint32
          minimum: 0
        curves:
          type: array
          items:
            $ref: '#/components/schemas/Curves'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - model
      - version
      - curves
      - warnings
    ClusterReportAnswer:
      description: What a model says, and which model that was.
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
          format: uint32
          minimum: 0
        scale:
          description: The scaling after which distances are measured.
          allOf:
          - $ref: '#/components/schemas/Scale'
        measure:
          description: The `distance` that measures them.
          allOf:
          - $ref: '#/components/schemas/Distance'
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/Cluster'
        noise:
          description: The number of training rows that are in no cluster.
          type: integer
          format: uint
          minimum: 0
        distances:
          description: The distance between each pair of centres. Null for over 1,000 clusters.
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
        disputed:
          $ref: '#/components/schemas/Disputed'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - model
      - version
      - scale
      - measure
      - clusters
      - noise
      - disputed
      - warnings
    Distance:
      type: string
      enum:
      - euclidean
      - manhattan
      - chebyshev
      - minkowski
      - cosine
      - correlation
      - mahalanobis
      - gower
    Cluster:
      type: object
      properties:
        id:
          type: integer
          format: uint
          minimum: 0
        center:
          description: In the user's units. A category shows its commonest level.
          type: object
          additionalProperties: true
        size:
          type: integer
          format: uint
          minimum: 0
        radius:
          description: The distance from the centre to the farthest member.
          type: number
          format: double
        std:
          description: The root mean square distance from the centre to the members.
          type: number
          format: double
        typical:
          description: The median of those distances, by which outlier scores are divided. If that is 0, the median over all clusters.
          type: number
          format: double
        traits:
          description: Up to five features that set it apart from the other rows, the strongest first.
          type: array
          items:
            $ref: '#/components/schemas/Trait'
        categories:
          description: For each category or boolean, its three commonest levels.
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Level2'
      required:
      - id
      - center
      - size
      - radius
      - std
      - typical
      - traits
      - categories
    Trait:
      description: A feature in which a cluster differs from the other rows.
      type: object
      properties:
        feature:
          type: string
        level:
          description: 'For a category: the level that the cluster has more of. `mean` and `rest` are then its shares.'
        mean:
          description: Within the cluster, in the user's units.
        rest:
          description: Among the other rows.
        difference:
          description: '`mean` less `rest`, in deviations of all rows.'
          type: number
          format: double
      required:
      - feature
      - mean
      - rest
      - difference
    Level2:
      type: object
      properties:
        level: true
        share:
          type: number
          format: double
      required:
      - level
      - share
    Disputed:
      description: The training rows that lie within the radius of more than one cluster.
      type: object
      properties:
        count:
          type: integer
          format: uint
          minimum: 0
        rows:
          description: The first 1,000 of them, as offsets into the dataset.
          type: array
          items:
            type: integer
            format: uint32
            minimum: 0
      required:
      - count
      - rows
    ClusterRequest:
      type: object
      properties:
        algorithm:
          description: 'Any clusterer. Default: `kmeans`.'
          type:
          - string
          - 'null'
        params:
          type: object
          additionalProperties: true
          default: {}
        rows:
          description: Each maps column names to values, or is a list of values, whose columns are `x1`, `x2` and so on.
          type: array
          items: true
          minItems: 1
        target:
          description: A column of labels to compare the clusters with.
          type:
          - string
          - 'null'
        features:
          description: 'Default: every column but the target, identifiers and free text.'
          type:
          - array
          - 'null'
          items:
            type: string
        exclude:
          type: array
          items:
            type: string
          default: []
        preprocess:
          default:
            scale: null
            impute: median
          allOf:
          - $ref: '#/components/schemas/Preprocess'
        seed:
          type: integer
          format: uint64
          minimum: 0
          default: 0
      additionalProperties: false
      required:
      - rows
      examples:
      - algorithm: kmeans
        params:
          k: 2
        rows:
        - x: 1
        - x: 2
        - x: 9
    Clustered:
      type: object
      properties:
        params:
          description: With those that were chosen.
          type: object
          additionalProperties: true
        features:
          type: array
          items:
            type: string
        scale:
          description: The scaling after which distances are measured.
          allOf:
          - $ref: '#/components/schemas/Scale'
        measure:
          description: The `distance` that measures them.
          allOf:
          - $ref: '#/components/schemas/Distance'
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/Cluster'
        noise:
          description: The number of training rows that are in no cluster.
          type: integer
          format: uint
          minimum: 0
        distances:
          description: The distance between each pair of centres. Null for over 1,000 clusters.
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
        disputed:
          $ref: '#/components/schemas/Disputed'
        predictions:
          description: 'For each row, in order: a class (null if rejected), a number, a log density, a cluster (−1 for noise), or a list of targets or of components.'
          type: array
          items: true
        classes:
          type:
          - array
          - 'null'
          items: true
        probabilities:
          description: For each row, the probability of each of `classes`.
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        details:
          type: object
          additionalProperties: true
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - params
      - features
      - scale
      - measure
      - clusters
      - noise
      - disputed
      - predictions
      - details
      - warnings
      additionalProperties: true
    Evaluation:
      type: object
      properties:
        id:
          type: string
        status:
          $ref: '#/components/schemas/Status'
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
        job:
          type: string
        model:
          type: string
        version:
          description: The version of the model.
          type: integer
          format: uint32
          minimum: 0
        dataset:
          description: Null if the rows came with the request.
          type:
          - string
          - 'null'
        created_at:
          type: string
        metrics:
          description: Null until the job has succeeded.
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - id
      - status
      - job
      - model
      - version
      - created_at
      - warnings
    EvaluationList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Evaluation'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    NewShare:
      type: object
      properties:
        user:
          description: A user's name, or `everyone`.
          type: string
      additionalProperties: false
      required:
      - user
      examples:
      - user: everyone
    Share:
      type: object
      properties:
        user:
          description: A user's name, or `everyone`.
          type: string
        created_at:
          type: string
      required:
      - user
      - created_at
    ShareList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Share'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    Identity:
      type: object
      properties:
        user:
          $ref: '#/components/schemas/User'
        token:
          description: The one that asked.
          allOf:
          - $ref: '#/components/schemas/Token'
      required:
      - user
      - token
    User:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        admin:
          type: boolean
        disabled:
          description: None of the user's tokens work, and none of the queued jobs start.
          type: boolean
        storage:
          description: The bytes that the user's datasets, models and evaluations take.
          type: integer
          format: int64
        max_storage:
          type: integer
          format: int64
        created_at:
          type: string
      required:
      - id
      - name
      - admin
      - disabled
      - storage
      - max_storage
      - created_at
    Token:
      type: object
      properties:
        id:
          type: string
        scope:
          $ref: '#/components/schemas/Scope'
        model:
          type:
          - string
          - 'null'
        expires_at:
          type:
          - string
          - 'null'
        rate_limit:
          type:
          - integer
          - 'null'
          format: uint32
          minimum: 0
        description:
          type:
          - string
          - 'null'
        created_at:
          type: string
      required:
      - id
      - scope
      - created_at
    Scope:
      description: Each allows all that the earlier ones do.
      type: string
      enum:
      - predict
      - read
      - full
    NewUser:
      type: object
      properties:
        name:
          description: Letters of the English alphabet, digits, `-`, `_` and `.`. Case does not tell names apart.
          type: string
          minLength: 1
          maxLength: 64
      additionalProperties: false
      required:
      - name
      examples:
      - name: guest
    NewUserReply:
      description: Something new, with the token that came with it.
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        admin:
          type: boolean
        disabled:
          description: None of the user's tokens work, and none of the queued jobs start.
          type: boolean
        storage:
          description: The bytes that the user's datasets, models and evaluations take.
          type: integer
          format: int64
        max_storage:
          type: integer
          format: int64
        created_at:
          type: string
        token:
          description: 'Send it as `Authorization: Bearer TOKEN`. It is not stored, so it cannot be shown again.'
          type: string
      required:
      - id
      - name
      - admin
      - disabled
      - storage
      - max_storage
      - created_at
      - token
    UserList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/User'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    UserChange:
      description: What is left out stays as it is.
      type: object
      properties:
        disabled:
          type:
          - boolean
          - 'null'
        max_storage:
          description: In bytes, or `default` for the server's `--max-storage`.
          anyOf:
          - anyOf:
            - type: integer
              format: int64
              minimum: 0
              maximum: 9007199254740991
            - type: string
              enum:
              - default
          - type: 'null'
      additionalProperties: false
    TokenTerms:
      description: What a token allows.
      type: object
      properties:
        scope:
          description: '`predict` only answers for rows that are sent. `read` also reads, and `full` also changes.'
          allOf:
          - $ref: '#/components/schemas/Scope'
        model:
          description: The only model that the token reaches. A name covers all its versions, and an alias whichever it points to.
          type:
          - string
          - 'null'
          maxLength: 300
        expires_at:
          description: 'Such as `2030-01-31T12:00:00Z`. Default: when the token that asks for it does.'
          type:
          - string
          - 'null'
        rate_limit:
          description: 'Requests a minute. Default: the server''s `--predict-rate` for `predict`, and else none.'
          type:
          - integer
          - 'null'
          format: uint32
          minimum: 1
          maximum: 1000000000
        description:
          type:
          - string
          - 'null'
          maxLength: 2000
      additionalProperties: false
      required:
      - scope
      examples:
      - scope: read
    NewTokenReply:
      description: Something new, with the token that came with it.
      type: object
      properties:
        id:
          type: string
        scope:
          $ref: '#/components/schemas/Scope'
        model:
          type:
          - string
          - 'null'
        expires_at:
          type:
          - string
          - 'null'
        rate_limit:
          type:
          - integer
          - 'null'
          format: uint32
          minimum: 0
        description:
          type:
          - string
          - 'null'
        created_at:
          type: string
        token:
          description: 'Send it as `Authorization: Bearer TOKEN`. It is not stored, so it cannot be shown again.'
          type: string
      required:
      - id
      - scope
      - created_at
      - token
    TokenList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Token'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    Action:
      type: string
      enum:
      - create
      - update
      - delete
      - share
      - unshare
      - alias
      - unalias
      - cancel
    AuditEntryList:
      description: Part of a list; newest first, unless it is sorted otherwise.
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
        next:
          description: Send this as `after` to get the next part. Null at the end.
          type:
          - string
          - 'null'
      required:
      - items
    AuditEntry:
      type: object
      properties:
        at:
          type: string
        user:
          type: string
        token:
          description: The id of the token that was used. Null for the command line.
          type:
          - string
          - 'null'
        action:
          $ref: '#/components/schemas/Action'
        target:
          description: An id, whose start says of what.
          type: string
        name:
          description: Its name at the time. The admin is not shown those of others' datasets and models.
          type:
          - string
          - 'null'
        detail:
          description: Such as whom it was shared with, or the alias.
          type:
          - string
          - 'null'
      required:
      - at
      - user
      - action
      - target
    Health:
      type: object
      properties:
        status:
          type: string
        version:
          type: string
      required:
      - status
      - version
